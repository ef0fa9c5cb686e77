from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from toolq.lines import LineProtocol


@given(
    st.lists(st.binary().map(lambda line: line.replace(b"\n", b""))), st.sets(st.integers(0, 60))
)
def test_lines_come_out_whole_however_the_bytes_are_split(lines, cuts):
    received, protocol = [], LineProtocol()
    protocol.line_received = received.append
    data = b"".join(line + b"\n" for line in lines)
    for start, end in pairwise([0, *sorted(cuts), None]):
        protocol.data_received(data[start:end])
    assert received == lines
