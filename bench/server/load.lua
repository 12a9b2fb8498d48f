-- Proposes refunds for wrk: each is a new call, and the runs take turns.
-- Arguments: a name for this load, the number of runs, a template with a place for the event, and
-- how many calls in a thousand are too large to pass.
local name, runs, template, large, head
local sent = 0

function init(args)
  name, runs, template, large = args[1], tonumber(args[2]), args[3], tonumber(args[4])
  wrk.method, wrk.headers["Content-Type"] = "POST", "application/json"
  head = wrk.format(nil, nil, nil, "x"):gsub("Content%-Length: 1\r\n", ""):sub(1, -4)
end

function request()
  sent = sent + 1
  local amount = sent % 997 < large and 600 + sent % 2 * 9000 or 1 + sent % 400
  local body = template:format(string.format(
    '{"event":"before_action","run":"%s-%d","call":"c%d","actor":"support-bot",'
      .. '"environment":"prod","tool":"issue_refund","args":{"order_id":"A-%d","amount":%d}}',
    name, sent % runs, sent, sent, amount))
  return head .. "Content-Length: " .. #body .. "\r\n\r\n" .. body
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"answered":%d,"seconds":%f,"p50":%d,"p99":%d,"errors":%d}',
    summary.requests, summary.duration / 1e6, latency:percentile(50), latency:percentile(99),
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
