"""Images as RGB bytes, and depth images as metres with NaN for unknown (REP 118)."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

import peis
from peis_devices.ros_messages.plain import as_sequence

Array = NDArray[Any]

_PLAIN = {  # the type of a channel, and which channel gives each of red, green and blue
    "rgb8": ("u1", 3, (0, 1, 2)),
    "bgr8": ("u1", 3, (2, 1, 0)),
    "8uc3": ("u1", 3, (2, 1, 0)),
    "rgba8": ("u1", 4, (0, 1, 2)),
    "bgra8": ("u1", 4, (2, 1, 0)),
    "mono8": ("u1", 1, (0, 0, 0)),
    "8uc1": ("u1", 1, (0, 0, 0)),
    "rgb16": ("u2", 3, (0, 1, 2)),
    "bgr16": ("u2", 3, (2, 1, 0)),
    "mono16": ("u2", 1, (0, 0, 0)),
}
_DEPTHS = {"16uc1": "u2", "32fc1": "f4"}
_CODED = {  # bytes to a pixel in a row, rows to a row of pixels, and OpenCV's name for the conversion
    "yuv422": (2, 1, "YUV2RGB_UYVY"),
    "uyvy": (2, 1, "YUV2RGB_UYVY"),
    "yuv422_yuy2": (2, 1, "YUV2RGB_YUY2"),
    "yuyv": (2, 1, "YUV2RGB_YUY2"),
    "nv12": (1, 1.5, "YUV2RGB_NV12"),
    "nv21": (1, 1.5, "YUV2RGB_NV21"),
    # OpenCV names a mosaic by the second and third pixel of its second row.
    "bayer_rggb8": (1, 1, "BayerBG2RGB"),
    "bayer_bggr8": (1, 1, "BayerRG2RGB"),
    "bayer_gbrg8": (1, 1, "BayerGR2RGB"),
    "bayer_grbg8": (1, 1, "BayerGB2RGB"),
}
_DEPTH_HEADER = struct.Struct("<iff")  # of compressedDepth: a format, and the two numbers of its inverse depth
_PNG = b"\x89PNG"


def opencv() -> Any:
    try:
        import cv2
    except ImportError:
        raise peis.Invalid('it needs OpenCV. Install that with: pip install "peis-ecology[camera]"') from None
    return cv2


def is_depth(pixels: Array) -> bool:
    return pixels.ndim == 2


def image(message: Any) -> Array:
    encoding = message.encoding.lower()
    if encoding in _DEPTHS:
        return _metres(_pixels(message, _DEPTHS[encoding], 1, message.height)[..., 0])
    if encoding in _PLAIN:
        type, channels, order = _PLAIN[encoding]
        pixels = _pixels(message, type, channels, message.height)
        pixels = (pixels >> 8).astype(np.uint8) if type == "u2" else pixels
        return pixels if (channels, order) == (3, (0, 1, 2)) else np.stack([pixels[..., at] for at in order], axis=2)
    if encoding in _CODED:
        channels, rows, conversion = _CODED[encoding]
        if "YUV" in conversion and (message.width % 2 or message.height * rows % 1):
            raise peis.Invalid(f"an image in {encoding} cannot have an odd size")
        return _converted(_pixels(message, "u1", channels, int(message.height * rows)), conversion)
    raise peis.Invalid(f'its encoding "{message.encoding}" is none of {", ".join([*_PLAIN, *_CODED, *_DEPTHS])}')


def _pixels(message: Any, type: str, channels: int, rows: int) -> Array:
    channel = np.dtype((">" if message.is_bigendian else "<") + type)
    data, width = np.frombuffer(message.data, np.uint8), message.width * channels * channel.itemsize
    if not (rows and 0 < width <= message.step and len(data) >= rows * message.step):
        raise peis.Invalid("its data does not fit its width, height and step")
    strides = message.step, channels * channel.itemsize, channel.itemsize
    return np.ndarray((rows, message.width, channels), channel, data, 0, strides)


def _converted(pixels: Array, conversion: str) -> Array:
    cv2 = opencv()
    converted: Array = cv2.cvtColor(pixels, getattr(cv2, f"COLOR_{conversion}"))
    return converted


def _metres(depth: Array) -> Array:
    metres = depth.astype(np.float32)
    if depth.dtype.kind == "u":
        metres /= 1000
    metres[~((metres > 0) & (metres < np.inf))] = np.nan
    return metres


def compressed(message: Any) -> Array:
    """image_transport writes a format as `rgb8; jpeg compressed bgr8`: the camera's encoding, and then the file's."""
    cv2, data = opencv(), np.frombuffer(message.data, np.uint8)
    original, _, packing = (each.strip() for each in message.format.lower().partition(";"))
    is_packed_depth = "compresseddepth" in packing
    if "rvl" in packing:
        raise peis.Invalid("it is compressed with RVL. Set the publisher's format to png.")
    file = data[_DEPTH_HEADER.size :] if is_packed_depth and data[:4].tobytes() != _PNG else data
    pixels = cv2.imdecode(file, cv2.IMREAD_UNCHANGED) if len(file) else None
    if pixels is None:
        raise peis.Invalid(f'its data, in the format "{message.format}", is no whole JPEG or PNG')
    is_deep = pixels.ndim == 2 and pixels.dtype == np.uint16
    if is_packed_depth and original == "32fc1" and is_deep:
        _, a, b = _DEPTH_HEADER.unpack_from(data.data)
        with np.errstate(divide="ignore", invalid="ignore"):
            return _metres(np.where(pixels, a / (pixels.astype(np.float32) - b), np.nan))
    if is_deep and original != "mono16":
        return _metres(pixels)
    if is_packed_depth or original in _DEPTHS:
        raise peis.Invalid("its depths were compressed to 8 bits, so they are lost")
    pixels = (pixels >> 8).astype(np.uint8) if pixels.dtype == np.uint16 else pixels
    if pixels.ndim == 2:
        return _converted(pixels, _CODED[original][2] if original in _CODED and "bayer" in original else "GRAY2RGB")
    return pixels[..., :3] if "compressed rgb" in packing else _converted(pixels, "BGR2RGB")


def _check_colours(value: Array) -> None:
    if value.dtype != np.uint8 or value.shape[2:] != (3,):
        raise peis.Invalid("an image must be rows and columns of RGB bytes")


def as_image(value: Array) -> dict[str, Any]:
    if is_depth(value) and value.dtype.kind == "f":
        encoding, pixels = "32FC1", np.ascontiguousarray(value, "<f4")
    else:
        _check_colours(value)
        encoding, pixels = "rgb8", np.ascontiguousarray(value)
    size = {"height": len(pixels), "width": pixels.shape[1], "step": pixels[0].nbytes}
    return {**size, "encoding": encoding, "data": as_sequence("B", pixels.view(np.uint8))}


def as_compressed(value: Array) -> dict[str, Any]:
    _check_colours(value)
    _, file = opencv().imencode(".jpg", _converted(value, "RGB2BGR"))
    return {"format": "rgb8; jpeg compressed bgr8", "data": as_sequence("B", file)}
