"""Prints a Perfetto trace as Perfetto's own bindings parse it. A field that they do not know is an error."""

import sys
from pathlib import Path

from google.protobuf.json_format import MessageToJson
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

trace = Trace.FromString(Path(sys.argv[1]).read_bytes())
size = trace.ByteSize()
trace.DiscardUnknownFields()
assert trace.ByteSize() == size, "it has fields that Perfetto does not know"
print(MessageToJson(trace, preserving_proto_field_name=True))
