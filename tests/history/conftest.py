from tests.cli.conftest import background, checkout, home, keepwell, process, unconnected

__all__ = ["background", "checkout", "home", "keepwell", "process", "unconnected"]
