"""Many machines, one answer: each pushes Parquet to its own prefix, and queries fold the copies."""

from agentwake.fleet.extras import require

require("pyarrow", "fleet")
