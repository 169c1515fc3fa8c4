"""Records MXNet's outputs in tests/judged/data/mxnet. These scripts run in MXNet's own Python."""
