from tests.cli.conftest import checkout, home, keepwell, process, unconnected
from tests.web.conftest import http

__all__ = ["checkout", "home", "http", "keepwell", "process", "unconnected"]
