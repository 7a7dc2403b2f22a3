"""Tables as people save them: `table.read_table` gives the cells, and `Table.numbers` turns a column into numbers."""
