"""The HTTP API, the model loop, the gate and recovery. No plugin code runs here."""
