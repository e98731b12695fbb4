from .data_spec import DataSpec as DataSpec
from .dataset import Dataset as Dataset
from .dataset_loading import load_data as load_data
from .prediction import read_input_matrix_from_table as read_input_matrix_from_table
