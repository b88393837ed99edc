"""`peis.Update`: the message for a value that has binary data, or that is drawn.

Its fields have numbers that no drawing uses. So it can follow a drawing in one message, where a viewer passes over it.
"""

from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor import Descriptor, FileDescriptor
from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto, FileDescriptorSet

from peis.recording.drawings import Drawing

_FIRST = 1000


def _define() -> Any:
    Field, one = FieldDescriptorProto, FieldDescriptorProto.LABEL_OPTIONAL
    buffer = [
        Field(name="data", number=1, type=Field.TYPE_BYTES, label=one),
        Field(name="drawn", number=2, type=Field.TYPE_BOOL, label=one),  # its bytes are the drawing's `data`
    ]
    update = [
        Field(name="json", number=_FIRST, type=Field.TYPE_STRING, label=one),
        Field(
            name="buffers",
            number=_FIRST + 1,
            type=Field.TYPE_MESSAGE,
            type_name=".peis.Buffer",
            label=Field.LABEL_REPEATED,
        ),
    ]
    messages = [DescriptorProto(name="Buffer", field=buffer), DescriptorProto(name="Update", field=update)]
    pool = descriptor_pool.DescriptorPool()
    pool.Add(FileDescriptorProto(name="peis/Update.proto", package="peis", syntax="proto3", message_type=messages))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("peis.Update"))


Packed = _define()


def pack(json: bytes, buffers: list[bytes], drawing: Drawing | None) -> bytes:
    drawn = getattr(drawing, "data", None)
    update = Packed(json=json, buffers=[{"drawn": True} if each == drawn else {"data": each} for each in buffers])
    return (drawing.SerializeToString() if drawing else b"") + bytes(update.SerializeToString())


def unpack(data: bytes, drawing: Any) -> tuple[str, list[bytes]]:
    """Return the JSON and the buffers of a message, given the class of its drawing."""
    update = Packed.FromString(data)
    return update.json, [drawing.FromString(data).data if each.drawn else each.data for each in update.buffers]


def schema(message: Descriptor) -> bytes:
    """Return a message's definition as MCAP wants it: each file after those that it imports."""
    files: dict[str, FileDescriptorProto] = {}

    def add(file: FileDescriptor) -> None:
        for each in file.dependencies:
            add(each)
        files.setdefault(file.name, FileDescriptorProto.FromString(file.serialized_pb))

    add(message.file)
    return FileDescriptorSet(file=files.values()).SerializeToString()
