-- Asks Bursar's agent whether a job may be submitted or changed. The site's job_submit.lua calls this module, which needs LuaSocket.

local SOCKET = "/run/bursar/agent.sock"
local STATE_FOLDER = "/var/lib/bursar-agent"
-- The controller does nothing else while it waits.
local PATIENCE_SECONDS = 1.7
-- Time beyond this, for one job, counts against the budget. It is earned back at a tenth of the time that passes.
local PROMPT_SECONDS = 0.1
local BUDGET_SECONDS = 1.5
-- Once the budget is spent, the agent is not asked for this long.
local QUIET_SECONDS = 15
-- The agent knows its own holds by this note, and releases such a job once it may run.
local HELD = "[Bursar: held at submission. The command why says more.]"
local NOT_SET = 4294967294

local bursar = {}
local overtime, asked_at, quiet_until = 0, 0, 0

local function number(value)
  return value and value > 0 and value < NOT_SET and value or nil
end

local function text(value)
  return value ~= "" and value or nil
end

local function count_time(began, ended)
  overtime = math.max(overtime - (began - asked_at) / 10, 0) + math.max(ended - began - PROMPT_SECONDS, 0)
  asked_at = ended
  if overtime >= BUDGET_SECONDS then
    quiet_until = ended + QUIET_SECONDS
  end
end

-- Returns the agent's first line and the rest, or raises an error. A missing LuaSocket must not stop the site's script from loading.
local function ask(fields)
  local socket, unix, url = require("socket"), require("socket.unix"), require("socket.url")
  local began = socket.gettime()
  assert(began >= quiet_until, "the agent has lately been slow, so it was not asked")
  local encoded = {}
  for name, value in pairs(fields) do
    encoded[#encoded + 1] = name .. "=" .. url.escape(type(value) == "number" and string.format("%.0f", value) or value)
  end
  local body = table.concat(encoded, "&")
  local request = "POST /check HTTP/1.0\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: "
    .. #body .. "\r\n\r\n" .. body
  -- LuaSocket 3.0-rc1 has no unix.stream, and later releases still take this call.
  local connection = assert(unix())
  local function in_time(call, argument)
    connection:settimeout(math.max(began + PATIENCE_SECONDS - socket.gettime(), 0), "t")
    return assert(call(connection, argument))
  end
  local is_answered, answer = pcall(function()
    in_time(connection.connect, SOCKET)
    in_time(connection.send, request)
    return in_time(connection.receive, "*a")
  end)
  connection:close()
  count_time(began, socket.gettime())
  assert(is_answered, answer)
  local verdict, message = answer:match("^HTTP/1%.%d 200.-\r\n\r\n([%a ]+)\n(.*)$")
  return assert(verdict, answer:match("[^\r]*")), message
end

local function refuses_when_unreachable()
  local flag = io.open(STATE_FOLDER .. "/refuse-when-unreachable")
  return flag and flag:close()
end

-- Returns Slurm's code, and the agent's verdict.
local function decide(fields)
  fields.is_module = "true"
  local is_answered, verdict, message = pcall(ask, fields)
  if not is_answered then
    slurm.log_error("%s", "bursar: a job was not checked: " .. tostring(verdict))
    verdict = refuses_when_unreachable() and "refuse" or "accept"
    message = verdict == "refuse" and "Bursar cannot be reached, and this cluster takes no job without it. Please try again later." or ""
  end
  if message ~= "" then
    slurm.log_user("%s", message)
  end
  return verdict == "refuse" and (slurm.ESLURM_ACCOUNTING_POLICY or slurm.ERROR) or slurm.SUCCESS, verdict
end

-- Counts the GPUs in a list such as gres:gpu:a100:2, for so many nodes or tasks, and lists their types like a100=2. With no count it is 1.
local function gpus_in(list, times)
  local total, types = 0, {}
  for item in (list or ""):gmatch("[^,]+") do
    local rest = (item .. ":"):match("^gres[:/]gpu[:=](.*)$")
    if rest then
      local count = (tonumber(item:match("[:=](%d+)$")) or 1) * times
      local name = rest:match("^([^:=]+)[:=]%d+:$") or rest:match("^([^:=]*[^%d:=][^:=]*):$")
      total, types[#types + 1] = total + count, name and string.format("%s=%.0f", name, count)
    end
  end
  return { count = total, types = text(table.concat(types, ",")) }
end

local function gpus_of(job, nodes)
  local most = gpus_in(job.tres_per_job, 1)
  for _, other in ipairs({ gpus_in(job.tres_per_node, nodes or 1), gpus_in(job.tres_per_task, number(job.num_tasks) or 1) }) do
    most = other.count > most.count and other or most
  end
  return most
end

-- A job that names no partition goes to that of its reservation, or else to the default one.
local function partitions_of(job, partitions)
  local reservation = text(job.reservation) and slurm.reservations[job.reservation]
  local names = text(job.partition) or (reservation and text(reservation.partition))
  for name, partition in pairs(partitions) do
    names = names or (partition.flag_default == 1 and name or nil)
  end
  return names
end

-- Returns the default time of a job's first partition, and the longest time that all its partitions allow.
local function times_in(names, partitions)
  local first, longest
  for name in (names or ""):gmatch("[^,]+") do
    local partition = partitions[name] or {}
    first = first or partition
    longest = math.min(longest or NOT_SET, number(partition.max_time) or NOT_SET)
  end
  return number((first or {}).default_time), number(longest)
end

function bursar.submit(job, partitions, uid)
  local names, nodes = partitions_of(job, partitions), number(job.min_nodes)
  local default_time, longest_time = times_in(names, partitions)
  local gpus = gpus_of(job, nodes)
  local code, verdict = decide({
    uid = number(job.user_id) or uid,
    account = text(job.account) or text(job.default_account),
    partition = names,
    qos = text(job.qos) or text(job.default_qos),
    cores = number(job.min_cpus) or 1,
    nodes = nodes,
    reservation = text(job.reservation),
    -- A longer list of indices would make the request too large for the agent.
    array = text(job.array_inx) and job.array_inx:sub(1, 10000),
    gpus = gpus.count,
    gpu_types = gpus.types,
    minutes = number(job.time_limit) or default_time or longest_time,
    is_open_ended = tostring(not (number(job.time_limit) or default_time)),
  })
  if verdict:find("limit") and longest_time then
    job.time_limit = longest_time
  end
  if verdict:find("hold") and job.priority ~= 0 then
    job.priority = 0
    job.admin_comment = text(job.admin_comment) and job.admin_comment .. " " .. HELD or HELD
  end
  return code
end

-- A free job could otherwise be moved to a paid partition, or to another account. What others change is not asked about.
function bursar.modify(change, job, _, uid)
  local account, partition, qos = text(change.account), text(change.partition), text(change.qos)
  if uid ~= job.user_id or not (account or partition or qos or text(change.reservation) or number(change.min_cpus)) then
    return slurm.SUCCESS
  end
  local code = decide({
    uid = uid,
    account = account or text(job.account),
    partition = partition or text(job.partition),
    qos = qos or text(job.qos),
    reservation = text(change.reservation) or text(job.resv_name and job.resv_name:match("^bursar%-%d+$")),
    cores = number(change.min_cpus) or number(job.min_cpus) or 1,
    minutes = number(change.time_limit) or number(job.time_limit),
  })
  return code
end

return bursar
