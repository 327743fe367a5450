"""The programs: command line, process wiring, admin server and the local stack."""
