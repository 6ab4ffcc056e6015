"""The background server's process. It takes the folder before it loads anything, so that a second one costs little."""

from keepwell import garbage
from keepwell.client.local.folder import Folder

PATIENCE_SECONDS = 0.5  # a command that only looks at the lock holds it for an instant


def main() -> None:
    folder = Folder()
    if folder.take(PATIENCE_SECONDS) is not None:
        garbage.collect_rarely()
        from keepwell.server.on_demand import serve

        serve(folder)


if __name__ == "__main__":
    main()
