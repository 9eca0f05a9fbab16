"""Every cell of the shipped notebooks runs, runs again, and runs after the cells that follow it, in a real kernel."""

import pytest

from support.paths import ROOT

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_each_cell_runs_twice_in_a_row_and_again_after_later_cells(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    notebook.cells = [*(cell for cell in cells for _ in range(2)), *cells[-2::-1]]
    client = nbclient.NotebookClient(notebook, timeout=600, store_widget_state=False)
    ran = client.execute(cwd=tmp_path).cells  # raises at the first cell that fails, with its traceback
    warned = [output.text for cell in ran for output in cell.outputs if "Warning" in output.get("text", "")]
    assert (client.code_cells_executed, warned) == (3 * len(cells) - 1, [])
