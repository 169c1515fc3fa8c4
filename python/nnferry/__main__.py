"""`python -m nnferry` is the `nnferry` command."""

from nnferry_command import main

if __name__ == "__main__":
    main()
