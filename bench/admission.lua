-- For wrk, with one connection to a thread. Each client holds a job and then settles it, over and over.
-- Arguments: the token, the number of accounts, a tag that keeps this run's job ids apart, and the first account's number.

local threads = {}

function setup(thread)
  table.insert(threads, thread)
  thread:set("client", #threads)
end

local accounts, first, tag, job, fields

function init(args)
  wrk.method = "POST"
  wrk.headers["Authorization"] = "Bearer " .. args[1]
  accounts, tag, first, job, unexpected = tonumber(args[2]), args[3], tonumber(args[4]), 0, 0
  math.randomseed(client)
end

local is_held = false

function request()
  if is_held then
    local ending = string.format(',"ended_at":"%s","elapsed_seconds":1}', os.date("!%FT%TZ", os.time() + 1))
    return wrk.format(nil, "/api/v1/jobs/settle", nil, fields .. ending)
  end
  job = job + 1
  local now, account = os.date("!%FT%TZ"), first + math.random(accounts) - 1
  fields = string.format(
    '{"job_id":"%s-%d-%d","submitted_at":"%s","started_at":"%s","user":"u%d","account":"p%d",'
      .. '"cores":8,"time_limit_seconds":3600',
    tag, client, job, now, now, 5 * account, account
  )
  return wrk.format(nil, "/api/v1/jobs/hold", nil, fields .. "}")
end

function response(status, _, body)
  local expected = is_held and '"status":"new"' or '"decision":"run"'
  if status ~= 200 or not body:find(expected, 1, true) then
    unexpected = unexpected + 1
  end
  is_held = not is_held
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do
    failed = failed + thread:get("unexpected")
  end
  local rate = summary.requests / summary.duration * 1e6
  local line = "%d calls a second, 99th percentile %.0f ms, longest %.0f ms, %d failed\n"
  io.write(line:format(rate, latency:percentile(99) / 1000, latency.max / 1000, failed))
end
