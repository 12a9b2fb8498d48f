package agents

default allow := true

allow := false if contains(input.args.command, "terraform")

deny contains "Nothing under data may be deleted" if {
	some effect in input.effects
	effect.kind == "delete"
	startswith(effect.path, concat("/", [input.root, "data"]))
}

ask contains "A person reads every migration" if contains(input.tool_input.command, "migrate")

no_default if input.args.command == "ls"
