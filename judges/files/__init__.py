"""Small files and folders for the tests of reading and writing."""
