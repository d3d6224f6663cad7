-- Measures the jobs after `cursor` without sending them. Returns nil to a scheduler that no longer
-- leads, and otherwise a msgpack map:
--   count    how many of the next `most` jobs fit in `safe_bytes` together
--   crowded  whether another one follows that does not fit
--   entry, bytes, outline  of the first job, if it does not fit even alone
local term, cursor, most, safe_bytes = ARGV[2], ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])

local LONGEST_PAIR, MOST_PAIRS, OUTLINE_BYTES, MOST_VALUES = 2100, 64, 16384, 200000

-- cmsgpack cannot read `bin`, so a job is walked by hand. For the types 0xc4 to 0xdf: the bytes of
-- the length, the further bytes of any such value, and the values in each unit of length.
local FORMS = {
  { 1, 0 }, { 2, 0 }, { 4, 0 }, { 1, 1 }, { 2, 1 }, { 4, 1 }, { 0, 4 }, { 0, 8 },
  { 0, 1 }, { 0, 2 }, { 0, 4 }, { 0, 8 }, { 0, 1 }, { 0, 2 }, { 0, 4 }, { 0, 8 },
  { 0, 2 }, { 0, 3 }, { 0, 5 }, { 0, 9 }, { 0, 17 }, { 1, 0 }, { 2, 0 }, { 4, 0 },
  { 2, 0, 1 }, { 4, 0, 1 }, { 2, 0, 2 }, { 4, 0, 2 },
}

-- Returns where the next value starts, and how many values this one contains.
local function step(job, at)
  local tag = job:byte(at) or 0
  local form = FORMS[tag - 0xc3]
  if form then
    local length = 0
    for i = 1, form[1] do
      length = length * 256 + (job:byte(at + i) or 0)
    end
    at = at + 1 + form[1] + form[2]
    return form[3] and at or at + length, length * (form[3] or 0)
  elseif tag < 0x80 or tag >= 0xc0 then
    return at + 1, 0
  elseif tag >= 0xa0 then
    return at + 1 + tag - 0xa0, 0
  end
  return at + 1, tag >= 0x90 and tag - 0x90 or (tag - 0x80) * 2
end

-- Returns the job without its long fields: enough to answer it, and to give it its turn.
local function outline(job)
  local tag, kept, room, steps = job:byte() or 0, {}, OUTLINE_BYTES, 0
  local at, values = step(job, 1)
  local is_map = (tag >= 0x80 and tag < 0x90) or tag == 0xde or tag == 0xdf
  for _ = 1, is_map and values / 2 or 0 do
    local start, awaited = at, 2
    while awaited > 0 and at <= #job and steps < MOST_VALUES do
      at, values = step(job, at)
      awaited, steps = awaited + values - 1, steps + 1
    end
    if awaited > 0 or at > #job + 1 or #kept == MOST_PAIRS then
      break
    end
    if at - start <= math.min(LONGEST_PAIR, room) then
      kept[#kept + 1], room = job:sub(start, at - 1), room - (at - start)
    end
  end
  return string.char(0xde, 0, #kept) .. table.concat(kept)
end

if not leads(term) then
  return nil
end
local total = 0
for fitting = 0, most - 1 do
  local found = call('XRANGE', prefix .. 'jobs', '(' .. cursor, '+', 'COUNT', 1)[1]
  if not found then
    return cmsgpack.pack({ count = fitting })
  end
  local fields, job = found[2], ''
  for i = #fields - 1, 1, -2 do
    total, job = total + #fields[i] + #fields[i + 1], fields[i] == 'job' and fields[i + 1] or job
  end
  cursor = found[1]
  if total > safe_bytes and fitting > 0 then
    return cmsgpack.pack({ count = fitting, crowded = true })
  elseif total > safe_bytes then
    return cmsgpack.pack({ count = 0, crowded = true, entry = cursor, bytes = total,
      outline = outline(job), now = now })
  end
end
return cmsgpack.pack({ count = most })
