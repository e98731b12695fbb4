"""The pipeline from a `DataSpec` to a `Dataset`: open the source, select columns, select rows."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from neurosim.arrays import Array, Booleans, Floats
from neurosim.data import inline_tables
from neurosim.data.builtin_datasets import (
    DIGIT_SHAPE,
    SYNTHETIC_DATASETS,
    load_sklearn_dataset,
    make_synthetic_points,
)
from neurosim.data.column_parsing import (
    DROP_MISSING_SETTING,
    MISSING_CATEGORY,
    Feature,
    ParsedColumns,
    TextColumnAdvisor,
    build_target_array,
    check_consistent_label_spelling,
    normalize_label_for_comparison,
    read_continuous_targets,
)
from neurosim.data.column_roles import (
    ColumnRoles,
    assign_column_roles,
    match_test_columns,
    suggest_text_column_settings,
)
from neurosim.data.data_spec import DataSpec, Label
from neurosim.data.dataset import Dataset, split_test_rows
from neurosim.data.summary_rows import drop_summary_rows
from neurosim.data.tables import read_table
from neurosim.data.tables.cell_text import normalize_class_label
from neurosim.data.tables.table import ArrayTable, Table, TextTable, check_unique_column_names
from neurosim.data.tables.truth_tables import TruthTable
from neurosim.errors import (
    InvalidValueError,
    add_error_key,
    add_error_path,
    make_unknown_name_error,
)
from neurosim.model.pictures import format_image_shape
from neurosim.reporting.formatting import format_count, format_number, format_truncated_list
from neurosim.reporting.messages import Message

type FileReader = Callable[[str], bytes]

_DEFAULT_SAMPLE_COUNT = 200
_MAX_EXERCISE_ROWS = 64  # a truth table file up to this size gets the defaults of inline data


@dataclass(frozen=True)
class DataSource:
    """A table with all its columns and rows, before any are selected."""

    table: Table
    description: str
    default_target_count: int = 1  # the default targets are the last columns
    is_exercise: bool = False
    image_shape: tuple[int, int] | None = None


@dataclass(frozen=True)
class _Targets:
    """The target columns, with their values if the fast path for continuous targets read them."""

    columns: list[int]
    values: Floats | None

    @property
    def label_columns(self) -> list[int]:
        """The columns that must be parsed as labels."""
        return self.columns if self.values is None else []


def load_data(
    spec: DataSpec,
    *,
    folder: Path = Path(),
    off: int = 0,
    inputs: Sequence[str] = (),
    read_file: FileReader | None = None,
) -> Dataset:
    """Load the data that a `[data]` table describes.

    Parameters
    ----------
    spec : DataSpec
        The source, and the columns and rows to use.
    folder : Path, default: the working directory
        The directory that `spec.file` is relative to.
    off : {0, -1}, default: 0
        The value of false in `spec.logic`, and of a blank pixel in `spec.pictures`.
    inputs : sequence of str, optional
        The names of the input columns of `spec.logic` or `spec.rows`.
    read_file : callable, optional
        Returns the bytes for a file name in `spec`. If it is passed, no file is opened.

    Returns
    -------
    Dataset
        The features `X` and the targets `y`, with any held-out rows in `test`, and any
        assumptions in `notes`.

    Examples
    --------
    >>> from neurosim.data import DataSpec, load_data
    >>> load_data(DataSpec(logic="a and b")).y.tolist()
    [0, 0, 0, 1]
    >>> uploads = {"pets.csv": b"mass,kind\\n4,cat\\n30,dog\\n"}
    >>> load_data(DataSpec(file="pets.csv"), read_file=uploads.__getitem__)
    Dataset(pets.csv: 2 rows of 1 feature)
    """
    open_source = partial(load_data_source, directory=folder, off_value=off, read_file=read_file)
    source = open_source(spec, inputs)
    roles = assign_column_roles(source.table, spec, source.default_target_count)
    class_keys = spec.list_non_null_keys("classes", "positive")
    if class_keys and len(roles.targets) > 1:
        with add_error_key(class_keys[0]):
            raise InvalidValueError(f"requires one target column, got {len(roles.targets)}")
    source = _drop_dont_care_rows(source, roles.targets, spec)
    data, features = _read_training_data(source, roles, spec)
    if class_keys and data.has_continuous_targets:
        with add_error_key(class_keys[0]):
            raise InvalidValueError("requires a target of classes, but this one holds fractions")

    with add_error_key("test"):
        if isinstance(spec.test, DataSpec):
            test_spec = spec.test.inherit_training_keys(spec)
            names = [source.table.get_column_name(column) for column in roles.features]
            test_inputs = names if test_spec.logic is not None and all(names) else ()
            test_source = open_source(test_spec, test_inputs, line_seed=spec.seed or 0)
            test_source = replace(
                test_source, table=test_source.table.add_omitted_zero_columns(names)
            )
            test_spec = test_spec.model_copy(update={"continuous": data.has_continuous_targets})
            test_data = _read_test_data(test_source, test_spec, source, roles, features)
            data = _attach_test_data(data, test_data)
        elif spec.test is not None:
            data = split_test_rows(data, spec.test, spec.seed or 0)
    with add_error_key("positive"):
        return data if spec.positive is None else _binarize_one_vs_rest(data, spec.positive)


# Sources


def load_data_source(
    spec: DataSpec,
    inputs: Sequence[str],
    directory: Path,
    off_value: int,
    read_file: FileReader | None,
    line_seed: int | None = None,
) -> DataSource:
    """Return the table of `spec`. For test data, `line_seed` reproduces `random_line`'s line."""
    with add_error_key(spec.validate_and_get_source_key()):
        if spec.logic is not None:
            texts = {"": spec.logic} if isinstance(spec.logic, str) else spec.logic
            table = inline_tables.build_truth_table_from_formulas(texts, inputs, off_value)
            subject = ", ".join(name or " ".join(text.split()) for name, text in texts.items())
            return DataSource(table, f"the truth table of {subject}", len(texts), is_exercise=True)
        if spec.rows is not None:
            table = inline_tables.build_table_from_inline_rows(spec.rows, inputs)
            target_count = table.width - len(inputs) if inputs else 1
            return DataSource(table, "typed rows", target_count, is_exercise=True)
        if spec.pictures is not None:
            return _load_picture_data_source(spec, off_value)
        if spec.file is not None:
            table = read_table(
                spec.file if read_file else directory / spec.file,
                header=spec.header,
                sheet=spec.sheet,
                encoding=spec.encoding,
                content=read_file(spec.file) if read_file else None,
            )
            return _make_file_data_source(table, Path(spec.file).name)
        return _load_builtin_data_source(spec, line_seed)


def _load_picture_data_source(spec: DataSpec, off_value: int) -> DataSource:
    assert spec.pictures is not None
    pictures = inline_tables.parse_ascii_pictures(spec.pictures)
    description = "typed pictures"
    if spec.noise is not None:
        sample_count = spec.samples or max(_DEFAULT_SAMPLE_COUNT, len(pictures.labels))
        pictures = pictures.make_noisy_copies(sample_count, spec.noise, spec.seed or 0)
        description = f"copies of typed pictures ({_describe_noise_and_seed(spec)})"
    return DataSource(
        pictures.to_table(off_value),
        description,
        is_exercise=spec.noise is None,
        image_shape=pictures.shape,
    )


def _describe_noise_and_seed(spec: DataSpec) -> str:
    seed = f"seed {spec.seed or 0}"
    return seed if spec.noise is None else f"noise {format_number(spec.noise)}, {seed}"


def _make_file_data_source(table: Table, file_name: str) -> DataSource:
    if isinstance(table, TruthTable):
        description = f"the truth table in {file_name}"
        is_exercise = len(table) <= _MAX_EXERCISE_ROWS
        return DataSource(table, description, len(table.output_columns), is_exercise)
    if isinstance(table, TextTable):
        with add_error_path(table.path):
            table = drop_summary_rows(table)
    return DataSource(table, file_name)


def _load_builtin_data_source(spec: DataSpec, line_seed: int | None) -> DataSource:
    name = spec.dataset or ""
    if name in SYNTHETIC_DATASETS:
        sample_count = spec.samples or _DEFAULT_SAMPLE_COUNT
        X, y = make_synthetic_points(name, sample_count, spec.noise, spec.seed or 0, line_seed)
        description = f"made-up {name} ({_describe_noise_and_seed(spec)})"
        return DataSource(ArrayTable.from_columns([*X.T, y]), description)
    X, labels, column_names = load_sklearn_dataset(name)
    return DataSource(
        ArrayTable.from_columns([*X.T, labels], column_names),
        f"the {name} data set",
        image_shape=DIGIT_SHAPE if name == "digits" else None,
    )


def _drop_dont_care_rows(
    source: DataSource, target_columns: list[int], spec: DataSpec
) -> DataSource:
    if not isinstance(source.table, TruthTable):
        return source
    with add_error_path(source.table.path):
        table = source.table.drop_dont_care_rows(target_columns, spec.missing == "drop")
    return replace(source, table=table)


# Rows


def _read_training_data(
    source: DataSource, roles: ColumnRoles, spec: DataSpec
) -> tuple[Dataset, list[Feature]]:
    """Return the data, and the features that its columns were encoded as."""
    table = source.table
    numeric_columns = [column for column in roles.features if column not in roles.categorical]
    targets = _try_read_continuous_targets(table, roles.targets, spec)
    parsed = ParsedColumns(table, numeric_columns, roles.categorical + targets.label_columns)
    notes = list(roles.notes)
    if spec.missing is None and (cell_count := parsed.fill_missing_categories(roles.categorical)):
        notes.append(
            Message(
                t"read {format_count(cell_count, 'missing cell')} as a category of its own, "
                t"{MISSING_CATEGORY!r}; to leave out such rows, use {DROP_MISSING_SETTING}"
            )
        )
    with add_error_key("classes"):
        if spec.classes == []:
            raise InvalidValueError("must name at least one class")
        for label in spec.classes or []:
            _resolve_class_label(label, set(parsed.labels[roles.targets[0]].tolist()))
    with add_error_path(table.path):
        advise_on_text = partial(suggest_text_column_settings, table, roles, spec)
        row_mask, row_notes = _mask_complete_rows_in_classes(parsed, targets, spec, advise_on_text)
        features = []
        for column in roles.features:
            if column in parsed.labels:
                categories = parsed.list_categories(column, row_mask)
                features += [Feature(column, category) for category in categories]
            else:
                features.append(Feature(column))
        data = _build_dataset(source, parsed, features, targets, row_mask, notes + row_notes, spec)
    return data, features


def _read_test_data(
    source: DataSource,
    spec: DataSpec,
    training_source: DataSource,
    roles: ColumnRoles,
    training_features: list[Feature],
) -> Dataset:
    """Read `source` with the columns and categories of the training data."""
    shape = source.image_shape
    training_shape = training_source.image_shape
    if shape and training_shape and shape != training_shape:
        raise InvalidValueError(
            f"the pictures are {format_image_shape(shape)}, "
            f"but those for training are {format_image_shape(training_shape)}"
        )
    test_columns = match_test_columns(source.table, training_source.table, roles)
    features = [Feature(test_columns[column], category) for column, category in training_features]
    target_columns = [test_columns[column] for column in roles.targets]
    source = _drop_dont_care_rows(source, target_columns, spec)
    with add_error_path(source.table.path):
        targets = _try_read_continuous_targets(source.table, target_columns, spec)
        parsed = ParsedColumns.from_features(source.table, features, targets.label_columns)
        row_mask, notes = _mask_complete_rows_in_classes(parsed, targets, spec)
        return _build_dataset(source, parsed, features, targets, row_mask, notes, spec)


def _try_read_continuous_targets(table: Table, columns: list[int], spec: DataSpec) -> _Targets:
    if spec.classes is not None:
        return _Targets(columns, None)
    return _Targets(columns, read_continuous_targets(table, columns, spec.continuous))


def _mask_complete_rows_in_classes(
    parsed: ParsedColumns,
    targets: _Targets,
    spec: DataSpec,
    advise_on_text: TextColumnAdvisor | None = None,
) -> tuple[Booleans, list[str]]:
    """Return a mask of the rows that are in `spec.classes` and have no missing cell, and notes."""
    table = parsed.table
    row_mask = np.ones(len(table), dtype=bool)
    classes = {normalize_class_label(label) for label in spec.classes or []}
    # Check the spelling first, or selecting "M" would silently drop the rows labelled "m".
    for column in targets.label_columns:
        check_consistent_label_spelling(table, column, parsed.labels[column], classes)
    if classes:
        labels = parsed.labels[targets.columns[0]]
        row_mask = np.array([not label or label in classes for label in labels])
    notes = []
    if missing_cells := parsed.find_missing_cells(row_mask, advise_on_text):
        if spec.missing != "drop" or len(missing_cells) == row_mask.sum():
            can_drop = table.path is not None and not spec.missing
            raise parsed.make_missing_cell_error(missing_cells, can_drop=can_drop)
        row_mask[list(missing_cells)] = False
        notes.append(_describe_dropped_rows(table, missing_cells))
    if not row_mask.any():
        raise InvalidValueError(
            f"no row is of the classes {format_truncated_list(sorted(classes))}", id="no_rows"
        )
    return row_mask, notes


def _describe_dropped_rows(table: Table, rows: Collection[int]) -> str:
    unit, _ = table.get_row_source_location(0)
    if len(rows) > 1:
        unit += "s"
    numbers = format_truncated_list((str(table.get_row_source_location(row)[1]) for row in rows), 6)
    return f"left out {format_count(len(rows), 'row')} with missing cells: {unit} {numbers}"


def _build_dataset(
    source: DataSource,
    parsed: ParsedColumns,
    features: list[Feature],
    targets: _Targets,
    row_mask: Booleans,
    notes: list[str],
    spec: DataSpec,
) -> Dataset:
    table = source.table
    y, target_notes = _build_targets_for_selected_rows(parsed, targets, row_mask, spec.continuous)
    feature_names = [
        f"{table.get_input_name(column)}={category}" if category else table.get_input_name(column)
        for column, category in features
    ]
    check_unique_column_names(feature_names)
    target_names = [table.get_column_name(column) for column in targets.columns]
    uses_all_pixels = features == [Feature(column) for column in range(table.width - 1)]
    return Dataset(
        parsed.encode_features(features, row_mask),
        y,
        feature_names,
        has_feature_names=any(table.get_column_name(feature.column) for feature in features),
        targets=target_names if all(target_names) else [],
        target_description=format_truncated_list(
            table.get_column_name(column) or f"column {column + 1}" for column in targets.columns
        ),
        is_exercise=source.is_exercise,
        image_shape=source.image_shape if uses_all_pixels else None,
        source=source.description,
        source_rows=None if row_mask.all() else np.flatnonzero(row_mask),
        notes=table.notes + notes + target_notes,
    )


def _build_targets_for_selected_rows(
    parsed: ParsedColumns, targets: _Targets, row_mask: Booleans, continuous: bool | None
) -> tuple[Array, list[str]]:
    """Return `y` for the rows of `row_mask`, and notes."""
    values = targets.values
    if values is None:
        labels = {column: parsed.labels[column] for column in targets.columns}
    elif continuous or (values[row_mask] % 1).any():
        return (values[row_mask, 0] if len(targets.columns) == 1 else values[row_mask]), []
    else:  # the only fractions were in dropped rows
        labels = {column: parsed.table.read_labels(column) for column in targets.columns}
    return build_target_array(parsed.table, labels, row_mask, continuous)


# Classes


def _collect_class_labels(data: Dataset) -> set[str]:
    return {str(label) for label in np.unique(data.y)}


def _resolve_class_label(label: Label, classes: Collection[str]) -> str:
    """Return the normalized `label`, which must be one of `classes`."""
    normalized_label = normalize_class_label(label)
    if normalized_label not in classes:
        raise make_unknown_name_error("class", label, sorted(filter(None, classes)))
    return normalized_label


def _compare_test_and_training_classes(data: Dataset, test_data: Dataset) -> list[str]:
    """Refuse test classes that are spelled differently, and return a note on any new class."""
    training_classes = _collect_class_labels(data)
    new_classes = sorted(_collect_class_labels(test_data) - training_classes)
    if not new_classes:
        return []
    is_respelled = bool(
        set(map(normalize_label_for_comparison, new_classes))
        & set(map(normalize_label_for_comparison, training_classes))
    )
    is_other_type = data.y.dtype.kind == "i" and test_data.y.dtype.kind != "i"
    if is_respelled or is_other_type:
        raise InvalidValueError(
            f"the test data has {format_truncated_list(map(repr, new_classes))}, but the training "
            f"data has {format_truncated_list(map(repr, sorted(training_classes)))}; "
            "use one spelling for each class",
            id="inconsistent_label",
        )
    return [f"no training row is of class {format_truncated_list(map(repr, new_classes))}"]


def _attach_test_data(data: Dataset, test_data: Dataset) -> Dataset:
    """Return `data` with the rows of `test_data` as its `test`, and with the notes of both."""
    class_notes = (
        [] if data.has_continuous_targets else _compare_test_and_training_classes(data, test_data)
    )
    test_notes = [Message(t"test data: {note}") for note in test_data.notes + class_notes]
    test = replace(
        data,
        X=test_data.X,
        y=test_data.y.astype(str) if data.y.dtype.kind == "U" else test_data.y,
        is_exercise=test_data.is_exercise,
        source=test_data.source,
        notes=[],
        source_rows=test_data.source_rows,
    )
    return replace(data, test=test, notes=[*data.notes, *test_notes])


def _binarize_one_vs_rest(data: Dataset, positive: Label) -> Dataset:
    """Relabel the rows as 1 for the class `positive` and 0 for all others."""
    classes = _collect_class_labels(data)
    positive_class = _resolve_class_label(positive, classes)
    other_classes = classes - {positive_class}
    negative_class = other_classes.pop() if len(other_classes) == 1 else f"not {positive_class}"

    def binarize_split_labels(split: Dataset) -> Dataset:
        y = (split.y.astype(str) == positive_class).astype(np.int64)
        return replace(split, y=y, labels=(negative_class, positive_class))

    return replace(binarize_split_labels(data), test=data.test and binarize_split_labels(data.test))
