"""`tilebrot video`."""

import argparse
import importlib.util
import sys

from tilebrot_service.cli.options import add_job_options, between, service_for, span

LONGEST_SECONDS = 86_400
PRESETS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow")


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "video",
        help="make a video that zooms into a place",
        description="Make an H.264 video that zooms into a place. If it is stopped, the same command resumes it.",
    )
    add_job_options(parser, output="a new .mp4", size="in pixels, both even (default: 1920x1080)")
    video = parser.add_argument_group("the video", "It ends on the picture above.")
    video.add_argument(
        "--from-span", type=span, default="4", metavar="X", help="the span of the first frame (default: 4)"
    )
    pace, seconds = video.add_mutually_exclusive_group(), between(0, LONGEST_SECONDS, float)
    pace.add_argument("--speed", type=between(0.01, 100, float), metavar="X", help="doublings a second (default: 1)")
    pace.add_argument("--duration", type=seconds, metavar="SECONDS", help="of the whole video, --hold included")
    video.add_argument("--hold", type=seconds, default=0.0, metavar="SECONDS", help="stays on the last view so long")
    video.add_argument("--ease", type=seconds, default=0.0, metavar="SECONDS", help="to gather speed, and to lose it")
    video.add_argument(
        "--spin",
        type=between(-3600, 3600, float),
        default=0.0,
        metavar="DEGREES",
        help="turns the axes so far a second",
    )
    video.add_argument(
        "--frames",
        type=str.lower,
        choices=("auto", "rendered", "scaled"),
        default="auto",
        help="each rendered, or scaled from keyframes (default: rendered where that is as fast)",
    )
    video.add_argument("--fps", type=between(1, 240), default=30, metavar="N", help="frames a second (default: 30)")
    video.add_argument(
        "--crf", type=between(1, 51), default=21, metavar="N", help="x264's quality; lower is finer (default: 21)"
    )
    video.add_argument(
        "--preset",
        type=str.lower,
        choices=PRESETS,
        default="superfast",
        metavar="NAME",
        help="x264's (default: superfast)",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    if not importlib.util.find_spec("av"):
        sys.exit("tilebrot: videos need PyAV; install the extra, as with: pip install -e '.[video]'")
    with service_for(options) as service:
        from tilebrot.videos.mp4 import Encoding
        from tilebrot.videos.timeline import Motion
        from tilebrot.videos.video import Video, Zoom
        from tilebrot_service import machine
        from tilebrot_service.cli.jobs import running_job
        from tilebrot_service.cli.place import FULL_HD, request_from

        with running_job(options, service) as (renderer, spool):
            request = request_from(options, renderer.sender, options.size or FULL_HD, spool)
            encoding = Encoding(options.fps, options.crf, options.preset)
            speed = options.speed or 1.0 if options.duration is None else None
            motion = Motion(speed, options.duration, options.hold, options.ease, options.spin)
            zoom = Zoom(options.from_span, motion, options.frames, one_limit=options.maxIterations is not None)
            video = Video(renderer, request, options.output, zoom, encoding)
            video.make(spool, machine.cores(), options.quiet)
