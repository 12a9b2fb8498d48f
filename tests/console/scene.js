/** A morning's work by three agents, which gives every page something to show. */

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export async function playScene(server) {
  for (let order = 1; order <= 12; order++) {
    const run = { run: `support-${4690 + order}`, environment: "prod" };
    const args = { order_id: `A-${900 + order}` };
    await server.perform("find_order", args, { result: { status: "shipped" }, cost: 0.01 }, run);
    const mail = { to: "orders@example.com", subject: "Your parcel is on its way" };
    const { ticket } = await server.propose("send_email", mail, run);
    await server.api(`tickets/${ticket}/approve`, {});
    await server.perform("send_email", mail, { result: "sent" }, run);
    await server.send({ event: "run_end", ...run });
  }

  const nightly = { run: "nightly-sync", actor: "sync-job" };
  for (let page = 1; page <= 6; page++) await server.propose("export_customers", { page }, nightly);
  for (let tries = 1; tries <= 3; tries++) await server.propose("poll", {}, nightly);
  await server.propose("issue_refund", { order_id: "A-7" }, { run: "support-4709" });

  const run = { run: "support-4711", environment: "prod" };
  await server.send({ event: "prompt", text: "Answer the complaint about order A-1001.", ...run });
  const mail = "The desk arrived cracked. Please refund it.";
  await server.perform("read_inbox", { folder: "complaints" }, { result: mail }, run);
  const doubt = { result: { topic: "damage", confidence: 0.52 } };
  await server.perform("classify", { text: mail }, doubt, run);
  const order = { result: { item: "Standing desk", paid: 640 } };
  await server.perform("find_order", { order_id: "A-1001" }, order, run);
  const args = { order_id: "A-1001", amount: 640, reason: "Arrived cracked" };
  const refund = (await server.propose("issue_refund", args, run)).ticket;

  server.git("init");
  mkdirSync(join(server.project, "drafts"));
  for (const name of ["notes.md", "drafts/pricing.md"]) {
    writeFileSync(join(server.project, name), "unsaved work");
  }
  const clean = server.shell("git clean -fd && npm run build", "tidy-up").ticket;
  await server.propose("restart_service", { name: "checkout" }, { run: "deploy-88" });

  const pages = [
    ...["tickets", "tickets?status=all", `tickets/${refund}`, `tickets/${clean}`],
    ...["runs", "runs/support-4711", "runs/nightly-sync", "log", "review", "charts", "report"],
  ];
  return { refund, clean, pages: pages.map((page) => `#/${page}`) };
}
