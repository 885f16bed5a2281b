"""H.264 in clips that are encoded apart, and joined with no second encoding."""

import io
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
from av.video.reformatter import ColorRange

from tilebrot.videos.scaling import Size

SECONDS_A_PIXEL = 1e-8  # about what x264 takes on one core, with the default preset

# FFmpeg's numbers. The service's colours are sRGB, which has the primaries of BT.709 and a transfer curve of its own.
_BT709, _SRGB = 1, 13
# A zoom has no cuts or fades, and B-frames nearly double the time without making it smaller.
_X264 = "stitchable=1:bframes=0:scenecut=0:weightp=0"


class Encoding(NamedTuple):
    fps: int
    crf: int
    preset: str


def encode_clip(frames: Iterable[av.VideoFrame], size: Size, encoding: Encoding, threads: int) -> bytes:
    """A small MP4 of its own."""
    clip = io.BytesIO()
    with av.open(clip, "w", format="mp4") as container:
        options = {"crf": str(encoding.crf), "preset": encoding.preset, "x264-params": _X264}
        stream = container.add_stream("libx264", encoding.fps, options)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.height, codec.width = size
        codec.pix_fmt, codec.color_range, codec.thread_count = "yuv420p", ColorRange.MPEG, threads
        codec.colorspace, codec.color_primaries, codec.color_trc = _BT709, _BT709, _SRGB
        codec.thread_type = "FRAME"
        for number, frame in enumerate(frames):
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return clip.getvalue()


def join_clips(path: Path, clips: Iterable[bytes], fps: int) -> None:
    # An absolute path, since FFmpeg would take a name such as pipe:1 or http:x for a protocol.
    with av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "+faststart"}) as video:
        written = 0
        for clip in filter(None, clips):
            # Opening a clip would decode a frame, to learn what the first has already told.
            options = {"skip_frame": "all"} if video.streams else {}
            with av.open(io.BytesIO(clip), "r", format="mp4", options=options) as source:
                if not video.streams:
                    video.add_stream_from_template(source.streams[0])
                for packet in source.demux():
                    if packet.size:  # the last is empty
                        packet.pts = packet.dts = written
                        packet.stream, packet.time_base, packet.duration = video.streams[0], Fraction(1, fps), 1
                        video.mux(packet)
                        written += 1
