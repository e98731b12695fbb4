"""Seeded random hierarchies, and their expansion by a method that shares no code with neurosim."""

from reference import ReferenceNetwork, ReferenceNeuron, ReferenceSynapse

WEIGHTS = [1, 1, -1, 2, -2, 0.1, 0.7, -0.3, 0.25, 0]
THRESHOLDS = [1, 1, 0, -1, 2, 0.8, 0.4, 0.5, -0.3]


def generate_hierarchy_table(random, allows_sign=True):
    """Return the table of a scenario with nested instances, feedback and renamed outputs."""
    activations = ["step", "step", "step", "sign"] if allows_sign else ["step"]
    components = {}
    for index in range(random.randint(1, 3)):
        components[f"part{index}"] = generate_definition(random, components, activations)
    table = generate_definition(random, components, activations, min_instance_count=1)
    # A component may be defined after its use.
    shuffled_names = random.sample(list(components), len(components))
    return table | {"components": {name: components[name] for name in shuffled_names}}


def generate_definition(random, components, activations, min_instance_count=0):
    inputs = [f"x{index}" for index in range(random.randint(1, 3))]
    neuron_names = [f"n{index}" for index in range(random.randint(1, 3))]
    emitters = list(neuron_names)
    instances = {}
    for index in range(random.randint(min_instance_count, 3) if components else 0):
        component = random.choice(list(components))
        outputs = components[component]["outputs"]
        names = {output: f"w{index}{output}" for output in outputs if random.random() < 0.3}
        emitters += [names.get(output, f"i{index}_{output}") for output in outputs]
        instances[f"i{index}"] = {"component": component, "names": names}
    sources = inputs + emitters
    for instance in instances.values():
        ports = components[instance["component"]]["inputs"]
        instance["from"] = {port: random.choice([*sources, *inputs, 0]) for port in ports}
    return {
        "inputs": inputs,
        "outputs": random.sample(emitters, random.randint(1, min(2, len(emitters)))),
        "instances": instances,
        "neurons": {name: generate_neuron(random, sources, activations) for name in neuron_names},
    }


def generate_neuron(random, sources, activations):
    synapses = {}
    for _ in range(random.randint(0, 4)):
        synapse = {"weight": random.choice(WEIGHTS), "delay": random.choice([1, 1, 2, 4])}
        if random.random() < 0.1:
            synapse["veto"] = True
        synapses.setdefault(random.choice(sources), []).append(synapse)
    activation = random.choice(activations)
    neuron = {
        "threshold": random.choice(THRESHOLDS),
        "activation": activation,
        "strict": random.random() < 0.3,
        "window": random.choice([1, 1, 1, 2, 3]),
        "refractory": random.choice([0, 0, 0, 1, 3]),
        "initial": random.choice([0, 0, 1, -1] if activation == "sign" else [0, 0, 1]),
        "from": synapses,
    }
    if random.random() < 0.15:
        neuron["on_tie"] = "hold"
    return neuron


def expand_to_reference_network(table):
    """Return the flat equivalent of a table from `generate_hierarchy_table`."""
    network = ReferenceNetwork(table["inputs"], {})

    def add_definition(definition, prefix, outer_names):
        def get_flat_name(name):
            return outer_names.get(name, prefix + name)

        for name, neuron in definition["neurons"].items():
            target = get_flat_name(name)
            network.neurons[target] = ReferenceNeuron(
                neuron["threshold"],
                sign=neuron["activation"] == "sign",
                holds_on_tie="on_tie" in neuron,
                **{key: neuron[key] for key in ("strict", "window", "refractory", "initial")},
            )
            network.synapses += [
                ReferenceSynapse(get_flat_name(source), target, **synapse)
                for source, synapses in neuron["from"].items()
                for synapse in synapses
                if get_flat_name(source) != 0
            ]
        for name, instance in definition["instances"].items():
            component = table["components"][instance["component"]]
            ports = {output: f"{name}_{output}" for output in component["outputs"]}
            ports |= instance["names"] | instance["from"]
            flat_ports = {port: node and get_flat_name(node) for port, node in ports.items()}
            add_definition(component, f"{prefix}{name}_", flat_ports)

    add_definition(table, "", {})
    return network
