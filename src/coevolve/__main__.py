"""`python -m coevolve` is the `coevolve` command."""

from coevolve.cli.app import main

if __name__ == "__main__":
    main()
