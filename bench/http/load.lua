-- wrk's script for http_load.py. Its arguments: the requests in each write, and the bytes to POST, or 0 to GET.

function init(arguments)
  local body_size = tonumber(arguments[2])
  local one = body_size > 0 and wrk.format("POST", nil, nil, string.rep("x", body_size)) or wrk.format()
  batch = string.rep(one, tonumber(arguments[1]))
end

function request()
  return batch
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status
  print(string.format("result %d %d %d", summary.requests, summary.duration, failed))
end
