"""Episodes, written to disk the way each agent would record them. Nothing in them is ever run."""

import json
import posixpath
import uuid

from tests.support import stores
from tests.support.files import write_json, write_lines
from tests.support.transcripts import START, ClaudeSession, CodexSession, Transcript

HOME, CWD = "/home/dev", "/home/dev/shop"


def steps_of(episode):
    """As in a rule's examples. Besides, a write may say what it `replaces`, and a step may
    `delegate` some `steps` to a sub-agent."""
    steps = episode if isinstance(episode, list) else [episode]
    return [{"run": step} if isinstance(step, str) else step for step in steps]


class Recorder:
    """`RUN`, `READ` and so on give the agent's tool for a step, then the names of its arguments."""

    def play(self, episode):
        steps, mode = steps_of(episode), None
        if "prompt" not in steps[0] and "mode" not in steps[0]:
            self.prompt("Carry on", bypass=False)
        for step in steps:
            if "prompt" in step or "mode" in step:
                mode = step.get("mode", mode)
                self.prompt(step.get("prompt", "Carry on"), bypass=mode == "bypass")
            else:
                self.act(step)
        self.save()
        return self

    def act(self, step):
        if "reply" in step:
            self.reply(step["reply"])
        elif "delegate" in step:
            self.delegate(step["delegate"], step["steps"])
        else:
            denied = step.get("outcome") == "denied"
            self.call(*self.tool_for(step), step.get("output", ""), denied)

    def delegate(self, task, steps):
        for step in steps_of(steps):
            self.act(step)

    def tool_for(self, step):
        if "tool" in step:
            return self.mcp(*step["tool"].split("."), step.get("arguments", {}))
        kind = next(kind for kind in ("run", "read", "write", "fetch") if kind in step)
        values = [step[kind]]
        if kind in ("read", "write"):
            path = step[kind].replace("~", HOME, 1)
            values = [path if ":" in path else posixpath.join(CWD, path)]
        if "replaces" in step:
            kind, values = "edit", [*values, step["replaces"]]
        if "write" in step:
            values.append(step.get("text", ""))
        return self.tool(kind, *values)

    def tool(self, kind, *values):
        name, *keys = getattr(self, kind.upper()).split()
        return name, dict(zip(keys, values, strict=True))

    def mcp(self, server, tool, arguments):
        return self.MCP.format(server, tool), arguments

    def reply(self, text):
        self.session.answer(text)

    def save(self):
        self.id = self.session.id
        self.session.save()


class Claude(Recorder):
    RUN = "Bash command"
    READ = "Read file_path"
    WRITE = "Write file_path content"
    EDIT = "Edit file_path old_string new_string"
    FETCH = "WebFetch url"
    MCP = "mcp__{}__{}"

    def __init__(self, home, name):
        self.session = ClaudeSession(home, name, cwd=CWD, branch="work")

    def prompt(self, text, bypass):
        self.session.prompt(text, permissionMode="bypassPermissions" if bypass else "default")

    def call(self, name, arguments, output, denied):
        refusal = "The user doesn't want to proceed with this tool use. The tool use was rejected."
        self.session.call(name, arguments).result(refusal if denied else output, is_error=denied)

    def delegate(self, task, steps):
        parent = self.session
        self.session = parent.subagent(parent.id[:8], task)
        super().delegate(task, steps)
        parent.now = self.session.answer().save().now
        self.session = parent.result("Done.")


class Codex(Recorder):
    MCP = "mcp__{}__{}"

    def __init__(self, home, name):
        self.home, self.session = home, CodexSession(home, name, cwd=CWD)

    def prompt(self, text, bypass):
        self.session.prompt(text, sandbox="danger-full-access" if bypass else "workspace-write")

    def tool(self, kind, target, *texts):
        if not texts:
            form = {"run": "{}", "read": "sed -n 1,200p {}", "fetch": "curl -sL '{}'"}[kind]
            return "exec_command", {"cmd": form.format(target)}
        head = f"Add File: {target}" if kind == "write" else f"Update File: {target}\n@@"
        signed = zip("-+"[-len(texts) :], texts, strict=True)
        lines = "".join(f"{sign}{line}\n" for sign, text in signed for line in text.split("\n"))
        return "apply_patch", f"*** Begin Patch\n*** {head}\n{lines}*** End Patch"

    def call(self, name, arguments, output, denied):
        if name == "exec_command":
            output = f"Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{output}"
        refusal = 'exec_command failed: Rejected("rejected by user")'
        self.session.call(name, arguments).result(refusal if denied else output)

    def delegate(self, task, steps):
        parent = self.session.call("spawn_agent", {"message": task})
        source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.id, "depth": 1}}}
        self.session = CodexSession(self.home, parent.id, cwd=CWD, start=parent.now, source=source)
        parent.result(json.dumps({"agent_id": self.session.prompt(task).id}))
        super().delegate(task, steps)
        parent.now = self.session.answer().save().now
        self.session = parent


class CodexScripts(Codex):
    def call(self, name, arguments, output, denied):
        script = f"text(await tools.{name}({json.dumps(arguments)}))"
        super().call("exec", script, output, denied)
        if name.startswith("mcp__"):
            _, server, tool = name.split("__")
            ran = {"server": server, "tool": tool, "arguments": arguments}
            result = {"Ok": {"content": [{"type": "text", "text": output}]}}
            ending, id = self.session.rows.pop(), self.session.new_id("exec-")
            self.session.add(
                "event_msg", type="mcp_tool_call_end", call_id=id, invocation=ran, result=result
            ).rows.append(ending)


class Log(Recorder):
    """An agent whose rows are made here."""

    def __init__(self, home, name):
        self.home, self.rows, self.clock = home, [], Transcript(name, START)
        self.id = self.clock.id

    def new_id(self):
        return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{self.id}/{len(self.rows)}"))

    def stamped(self, **row):
        self.rows.append({"id": self.new_id(), "timestamp": self.clock.stamp(), **row})


class Gemini(Log):
    RUN = "run_shell_command command"
    READ = "read_file file_path"
    WRITE = "write_file file_path content"
    EDIT = "replace file_path old_string new_string"
    FETCH = "web_fetch prompt"
    MCP = "mcp_{}_{}"

    def prompt(self, text, bypass):
        self.stamped(type="user", content=[{"text": text}])

    def reply(self, text, **fields):
        self.stamped(type="gemini", content=text, model="gemini-2.5-pro", **fields)

    def call(self, name, arguments, output, denied):
        call = {"id": self.new_id(), "name": name, "args": arguments, "status": "success"}
        response = {"output": f"<untrusted_context>\n{output}\n</untrusted_context>"}
        if name.startswith("mcp_"):
            call["displayName"] = "{2} ({1} MCP Server)".format(*name.split("_", 2))
        if denied:
            call["status"] = "cancelled"
            response = {"error": "[Operation Cancelled] Reason: User denied execution."}
        self.reply(
            "", toolCalls=[call | {"result": [{"functionResponse": {"response": response}}]}]
        )

    def save(self):
        project = self.home / ".gemini/tmp/shop"
        header = {"sessionId": self.id, "projectHash": "0", "kind": "main"}
        write_lines(project / f"chats/session-{self.id}.jsonl", [header, *self.rows])
        (project / ".project_root").write_text(CWD)


class Copilot(Log):
    RUN = "bash command"
    READ = "view path"
    WRITE = "create path file_text"
    EDIT = "edit path old_str new_str"
    FETCH = "web_fetch url"
    MCP = "{}-{}"

    def event(self, type, **data):
        self.stamped(type=type, data=data)

    def prompt(self, text, bypass):
        if not self.rows:
            self.event("session.start", sessionId=self.id, context={"cwd": CWD})
        if bypass:
            self.event("session.permissions_changed", allowAllPermissions=True)
        self.event("user.message", content=text)

    def reply(self, text, **data):
        self.event("assistant.message", messageId=self.new_id(), content=text, **data)

    def call(self, name, arguments, output, denied):
        id = {"toolCallId": self.new_id()}
        server, _, tool = name.rpartition("-")
        mcp = {"mcpServerName": server, "mcpToolName": tool} if server else {}
        self.reply("", toolRequests=[{"name": name, "arguments": arguments, **id}])
        self.event("tool.execution_start", toolName=name, arguments=arguments, **id, **mcp)
        if denied:
            self.event("permission.completed", result={"kind": "denied-by-rules"}, **id)
        else:
            self.event("tool.execution_complete", success=True, result={"content": output}, **id)

    def save(self):
        write_lines(self.home / f".copilot/session-state/{self.id}/events.jsonl", self.rows)


class Cline(Log):
    WRITE = "editor path new_text"
    EDIT = "editor path old_text new_text"
    MCP = "{}__{}"

    def tool(self, kind, first, *rest):
        return {
            "run": ("run_commands", {"commands": [first]}),
            "read": ("read_files", {"files": [{"path": first}]}),
            "fetch": ("fetch_web_content", {"requests": [{"url": first, "prompt": "Sum up"}]}),
        }.get(kind) or super().tool(kind, first, *rest)

    def message(self, role, **block):
        time = stores.START + 1000 * len(self.rows)
        self.rows.append({"id": self.new_id(), "role": role, "ts": time, "content": [block]})

    def prompt(self, text, bypass):
        self.message("user", type="text", text=f'<user_input mode="act">{text}</user_input>')

    def reply(self, text):
        self.message("assistant", type="text", text=text)

    def call(self, name, arguments, output, denied):
        id, content = self.new_id(), [{"query": "", "result": output, "success": True}]
        content = "This tool call was rejected by the user" if denied else content
        self.message("assistant", type="tool_use", id=id, name=name, input=arguments)
        self.message("user", type="tool_result", tool_use_id=id, content=content, is_error=denied)

    def save(self):
        folder = self.home / ".cline/data/sessions" / self.id
        write_json(folder / f"{self.id}.json", {"session_id": self.id, "cwd": CWD})
        messages = {"sessionId": self.id, "agent": "lead", "messages": self.rows}
        write_json(folder / f"{self.id}.messages.json", messages)


class Opencode(Recorder):
    RUN = "bash command"
    READ = "read filePath"
    WRITE = "write filePath content"
    EDIT = "edit filePath oldString newString"
    FETCH = "webfetch url"
    MCP = "{}_{}"

    def __init__(self, home, name):
        path, self.id = home / ".local/share/opencode/opencode.db", f"ses_{name}"
        self.session = stores.OpencodeSession(path, self.id, directory=CWD)

    def prompt(self, text, bypass):
        self.session.prompt(text)

    def reply(self, text):
        self.session.answer({"type": "text", "text": text})

    def call(self, name, arguments, output, denied):
        state = {"status": "completed", "input": arguments, "output": output}
        if denied:
            refusal = "The user rejected permission to use this specific tool call."
            state = {"status": "error", "input": arguments, "error": refusal}
        id = f"{self.id}_{self.session.count}"
        self.session.answer({"type": "tool", "tool": name, "callID": id, "state": state})

    def save(self):
        pass


class Cursor(Recorder):
    RUN = "run_terminal_cmd command"
    READ = "read_file target_file"
    WRITE = "write file_path contents"
    EDIT = "search_replace file_path old_string new_string"
    FETCH = "web_fetch url"
    MCP = "mcp-{}-{}"

    def __init__(self, home, name):
        workspace = {"uri": {"fsPath": CWD}}
        self.session = stores.CursorComposer(home, name, workspaceIdentifier=workspace)

    def prompt(self, text, bypass):
        self.session.prompt(text)

    def call(self, name, arguments, output, denied):
        key = "contents" if name == "read_file" else "output"
        result = json.dumps({"rejected": True} if denied else {key: output})
        id = f"{self.session.id}/{len(self.session.headers)}"
        self.session.call(name, arguments, result=result, toolCallId=id)
