from google.protobuf import any_pb2 as _any_pb2
from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Status(_message.Message):
    __slots__ = ("code", "message", "details")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    details: _containers.RepeatedCompositeFieldContainer[_any_pb2.Any]
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ..., details: _Optional[_Iterable[_Union[_any_pb2.Any, _Mapping]]] = ...) -> None: ...

class ErrorResourceInitFailed(_message.Message):
    __slots__ = ("id", "properties", "reasons", "refresh_before_update")
    ID_FIELD_NUMBER: _ClassVar[int]
    PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    REFRESH_BEFORE_UPDATE_FIELD_NUMBER: _ClassVar[int]
    id: str
    properties: _struct_pb2.Struct
    reasons: _containers.RepeatedScalarFieldContainer[str]
    refresh_before_update: bool
    def __init__(self, id: _Optional[str] = ..., properties: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., reasons: _Optional[_Iterable[str]] = ..., refresh_before_update: bool = ...) -> None: ...

class ErrorResourceAwaitFailed(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ConfigureErrorMissingKeys(_message.Message):
    __slots__ = ("missingKeys",)
    class MissingKey(_message.Message):
        __slots__ = ("name", "description")
        NAME_FIELD_NUMBER: _ClassVar[int]
        DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
        name: str
        description: str
        def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ...) -> None: ...
    MISSINGKEYS_FIELD_NUMBER: _ClassVar[int]
    missingKeys: _containers.RepeatedCompositeFieldContainer[ConfigureErrorMissingKeys.MissingKey]
    def __init__(self, missingKeys: _Optional[_Iterable[_Union[ConfigureErrorMissingKeys.MissingKey, _Mapping]]] = ...) -> None: ...

class InputPropertiesError(_message.Message):
    __slots__ = ("errors",)
    class PropertyError(_message.Message):
        __slots__ = ("property_path", "reason")
        PROPERTY_PATH_FIELD_NUMBER: _ClassVar[int]
        REASON_FIELD_NUMBER: _ClassVar[int]
        property_path: str
        reason: str
        def __init__(self, property_path: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    errors: _containers.RepeatedCompositeFieldContainer[InputPropertiesError.PropertyError]
    def __init__(self, errors: _Optional[_Iterable[_Union[InputPropertiesError.PropertyError, _Mapping]]] = ...) -> None: ...
