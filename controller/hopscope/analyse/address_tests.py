"""The SQL that tests a column of addresses for a host, an address or a prefix."""

import re

from hopscope.errors import InputError
from hopscope.model.addresses import address_text, is_ipv6, packed, parse_prefix, stored_address
from hopscope.store.key_columns import HOST_ADDRESSES
from hopscope.store.reader import Reader

_IPV6_ADDRESSES = f"""
    FROM (SELECT unnest([src, dst, outer_src, outer_dst]) AS address
          FROM (SELECT src, dst, outer_src, outer_dst FROM flows
                UNION SELECT src, dst, outer_src, outer_dst FROM lost_packets)
          UNION SELECT address FROM {HOST_ADDRESSES})
    WHERE contains(address, ':')
"""
_EQUAL = "{column} = {value}"
_LISTED = "list_contains({value}::VARCHAR[], {column})"


def host_addresses(reader: Reader, name: str) -> list[str]:
    sql = f"SELECT address FROM {HOST_ADDRESSES} WHERE name = $name"
    return list(reader.query(sql, {"name": name})[0].to_pylist())


def _ipv4_pattern(first: int, last: int) -> str:
    """Addresses are text, and a pattern is several times as quick as parsing them."""
    octets = (
        "[0-9]+" if high - low == 255 else "|".join(map(str, range(low, high + 1)))
        for low, high in zip(packed(first), packed(last), strict=True)
    )
    return "[.]".join(f"(?:{octet})" for octet in octets)


def _ipv6_within(reader: Reader, first: int, last: int) -> list[str]:
    """Those of the run. No pattern fits their text, in which zeros are left out."""
    texts = reader.query(_IPV6_ADDRESSES)[0].to_pylist()
    return [text for text in texts if first <= stored_address(text) <= last]


def address_test(reader: Reader, key: str, text: str) -> tuple[str, object, bool]:
    """Gives a test of `{column}` against `{value}`, that value, and whether `text` is a host."""
    if addresses := host_addresses(reader, text):
        return (_LISTED, addresses, True) if addresses[1:] else (_EQUAL, addresses[0], True)
    try:
        first, last = parse_prefix(re.sub(r"^\[(.*)\](/\d+)?$", r"\1\2", text), strict=False)
    except ValueError:
        cause = "is neither a host of this run, nor an IP address or prefix"
        raise InputError(f"{key}: {text!r} {cause}") from None
    if first == last:
        return _EQUAL, address_text(first), False
    if is_ipv6(first):
        within = _ipv6_within(reader, first, last)
        return "{column} IN (SELECT unnest({value}::VARCHAR[]))", within, False
    return "regexp_full_match({column}, {value})", _ipv4_pattern(first, last), False
