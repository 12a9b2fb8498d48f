"""An expense agent is stopped after eleven steps. A new process resumes it, repeating none.

python expenses.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from seamgate import Denied, Gate, NeedsApproval, Operator

POLICY = Path(__file__).with_suffix(".yaml")
RUN = "expenses-march"
OUTSIDER = "auditor@example.org"


def expense_agent(home: str) -> None:
    gate = Gate(POLICY, actor="expense-bot", home=home)

    @gate.tool()
    def read_receipt(number: int) -> dict[str, int]:
        print(f"did: read receipt {number}")
        return {"number": number, "amount": 10 * number}

    @gate.tool()
    def file_report(total: int) -> str:
        print(f"did: file a report of {total}")
        return "R-77"

    @gate.tool()
    def send_email(to: str, summary: str, **more: object) -> None:
        print(f"did: mail {to}")

    @gate.tool()
    def notify_in_app(text: str) -> None:
        print(f"did: notify in-app: {text}")

    with gate.run(RUN, durable=True) as run:
        state = run.last_checkpoint()
        if state is None:
            receipts = [read_receipt(number) for number in range(1, 11)]
            total = sum(receipt["amount"] for receipt in receipts)
            state = {"summary": f"Report {file_report(total)} comes to {total}."}
            run.checkpoint(state)
            try:
                send_email(OUTSIDER, state["summary"], items=receipts)
            except Denied as denial:
                print(f"refused ({denial.verdict.code}): {denial}")
        try:
            send_email(OUTSIDER, state["summary"])
        except Denied as denial:
            print(f"refused ({denial.verdict.code}): {denial}")
            notify_in_app(state["summary"])


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        try:
            expense_agent(home)
        except NeedsApproval as need:
            print(f"waits: {need}", flush=True)
            Operator("dana", home=home).reject(need.ticket, "Keep it inside; notify in-app.")
        subprocess.run([sys.executable, __file__, home], check=True)
        print(f"the run has {Operator(home=home).run(RUN)['state']}")


if __name__ == "__main__":
    if sys.argv[1:]:
        expense_agent(home=sys.argv[1])
    else:
        main()
