"""How an endpoint reaches the service."""

from typing import Annotated

from fastapi import Depends, Request

from whoknows.api.operating.service import Service


async def service_of(request: Request) -> Service:
    """The service behind a request. As a coroutine, it costs FastAPI no trip to a thread."""
    return request.app.state.service


Running = Annotated[Service, Depends(service_of)]
