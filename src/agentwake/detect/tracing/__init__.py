"""What a tool call does, worked out from its text. Nothing here runs a command or opens a file."""
