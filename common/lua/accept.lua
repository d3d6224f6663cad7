-- Announces jobs, and notes how far that has got so that a successor does not announce them again.
-- `jobs` is a msgpack list with four items for each: entry, reply_to, id and event.
local term, jobs = ARGV[2], cmsgpack.unpack(ARGV[3])

if not leads(term) then
  return nil
end
call('SET', prefix .. 'accepted', jobs[#jobs - 3])
local ttl, budget = reply_limits()
local lines, bytes, renewed = {}, 0, {}
for i = 1, #jobs, 4 do
  local name = jobs[i + 1]
  local line, size = append(name, jobs[i + 2], jobs[i + 3], not renewed[name] and ttl)
  if line then
    lines[#lines + 1], bytes, renewed[name] = line, bytes + size, true
  end
end
if bytes > 0 then
  charge('small', bytes, budget, unpack(lines))
end
return 1
