import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.table import Table


def plain(rows):
    return [{name: array.tolist() for name, array in row.items()} for row in rows]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=8), st.data())
def test_a_table_behaves_as_a_list_of_its_rows(lengths, data):
    rows = [{"id": np.array([n]), "points": np.full((k, 2), n)} for n, k in enumerate(lengths)]
    chosen = data.draw(st.lists(st.integers(0, len(rows) - 1)))
    table = Table.from_arrays(Table.from_rows(rows).to_arrays())
    joined = Table.concatenate([table.take(chosen), table])
    assert plain(joined) == plain([rows[n] for n in chosen] + rows)
