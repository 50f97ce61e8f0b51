"""The flow key's columns, as SQL."""

from hopscope.model.flow_key import ADDRESS_FIELDS, FLOW_KEY

KEY = ", ".join(FLOW_KEY)


def key_of(table: str) -> str:
    return ", ".join(f"{table}.{name}" for name in FLOW_KEY)


def as_number(column: str) -> str:
    """Of an address."""
    return f"list_reduce(string_split({column}, '.')::BIGINT[], lambda a, b: a * 256 + b)"


def key_as_numbers(table: str) -> str:
    """For `FLOW_KEY.pack`."""
    columns = {name: f"{table}.{name}" for name in FLOW_KEY}
    columns |= {name: as_number(columns[name]) for name in ADDRESS_FIELDS}
    return ", ".join(f"{column} AS {name}" for name, column in columns.items())
