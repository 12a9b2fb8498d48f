package gate

default decision := "deny"

decision := "allow" if {
	input.tool == "issue_refund"
	input.args.amount <= 500
}

decision := "ask" if {
	input.tool == "issue_refund"
	input.args.amount > 500
	input.args.amount <= 5000
}
