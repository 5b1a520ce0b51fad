from .documents import to_json as to_json
from .documents import to_plain as to_plain
from .plots import check_plot_name as check_plot_name
from .plots import figure_of as figure_of
from .plots import save_plot as save_plot
from .terminal import progress_line as progress_line
from .terminal import show as show
from .terminal import show_error as show_error
