"""`tilebrot minibrot`."""

import argparse
import json

from tilebrot_service.cli.options import add_place_options, add_service_options, service_for

_SEARCH_FIELDS = ("region", "descriptor", "formula", "power", "juliaRe", "juliaIm")


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "minibrot",
        help="find a minibrot in a place",
        description="Find a minibrot in a place, and print its request as JSON, which every command takes as a PLACE.",
    )
    add_place_options(parser, size="gives the view its shape (default: the location file's, or 1920x1080)")
    parser.add_argument("--max-period", metavar="N", help="the search gives up past this (default: 10000000)")
    add_service_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    with service_for(options) as service:
        from tilebrot.parts import without
        from tilebrot.renderer import Renderer
        from tilebrot.steps import say
        from tilebrot_service.cli.jobs import explained_failures, sender_for
        from tilebrot_service.cli.place import request_from

        with explained_failures(), sender_for(options, service) as sender:
            request = request_from(options, sender, options.size)
            search = {name: request[name] for name in _SEARCH_FIELDS if name in request}
            if options.max_period is not None:
                search["maxPeriod"] = options.max_period
            found = sender.json("/v1/minibrots", search)
            if options.maxIterations is None:  # a stored limit was for the wider view
                request = without(request, "maxIterations")
            turn = {name: request["region"][name] for name in ("rotation", "mirror") if name in request["region"]}
            request = without(request, "device") | {"region": turn | found["region"]}
            print(json.dumps(Renderer(sender).check(request).request, indent=2))
            if not options.quiet:
                say(f"the minibrot has period {found['period']:,}")
