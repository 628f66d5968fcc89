"""Sessions as OpenTelemetry traces, and their way to a file or a backend."""
