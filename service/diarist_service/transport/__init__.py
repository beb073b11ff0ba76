"""Uvicorn's HTTP and WebSocket protocols, with what ASGI does not let an application do itself."""
