-- Announces jobs, and notes how far that has got so that a successor does not announce them again.
-- `jobs` is a msgpack list with five items for each: entry, tenant, reply_to, id and event.
local term, jobs = ARGV[2], cmsgpack.unpack(ARGV[3])

if not leads(term) then
  return nil
end
call('SET', prefix .. 'accepted', jobs[#jobs - 4])
local ttl, budget = reply_limits()
local by_tenant, bytes, renewed = {}, 0, {}
for i = 1, #jobs, 5 do
  local tenant, name = jobs[i + 1], jobs[i + 2]
  local line, size = append(name, jobs[i + 3], jobs[i + 4], not renewed[name] and ttl)
  if line then
    local lines = by_tenant[tenant] or { bytes = 0 }
    lines[#lines + 1], lines.bytes = line, lines.bytes + size
    by_tenant[tenant], bytes, renewed[name] = lines, bytes + size, true
  end
end
for tenant, lines in pairs(by_tenant) do
  charge(tenant, 'small', lines.bytes, unpack(lines))
end
make_room(call('INCRBY', LEDGER .. 'bytes', decimal(bytes)), budget)
return 1
