"""Every router, in the order in which the API's reference lists them."""

from tilebrot_service.routes import (
    borders,
    devices,
    docs,
    formulas,
    locations,
    minibrots,
    palettes,
    pyramids,
    pyramids_dzi,
    pyramids_iiif,
    pyramids_xyz,
    render,
    status,
    tiles,
    viewer,
)

_RESOURCES = (
    render,
    tiles,
    formulas,
    locations,
    palettes,
    minibrots,
    pyramids,
    pyramids_xyz,
    pyramids_iiif,
    pyramids_dzi,
    borders,
    devices,
    status,
)
API_ROUTERS = tuple(resource.router for resource in _RESOURCES)
ROUTERS = (*API_ROUTERS, docs.router_for(API_ROUTERS), viewer.router)
