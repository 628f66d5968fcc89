"""A host's inventory. Nothing here makes one, but a caller's own are saved."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from agentwake.adr.schemas.agent_event_schema import digest, this_account, this_host


@dataclass(frozen=True)
class SystemConfiguration:
    timestamp: datetime
    system_info: Any = None
    mcp_configs: Any = field(default_factory=list)
    package_managers: Any = field(default_factory=dict)
    docker: Any = None
    python_environments: Any = field(default_factory=list)
    open_cursor_workspaces: Any = field(default_factory=list)
    claude_skills: Any = field(default_factory=list)
    hostname: str | None = field(default_factory=this_host)
    username: str | None = field(default_factory=this_account)
    uuid: str = field(init=False)

    def __post_init__(self) -> None:
        parts = self.hostname, self.username, self.timestamp.isoformat(), "system_configuration"
        object.__setattr__(self, "uuid", digest(*parts))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"timestamp": self.timestamp.isoformat()}

    def to_json(self, indent: int | None = 2) -> str:
        return json.dumps(self.to_dict(), indent=indent, default=str)
