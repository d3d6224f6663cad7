-- Returns as many KB as it is asked for, to see whether Redis lets a client read that much.
local kilobytes = tonumber(ARGV[2])

-- string.rep copies byte by byte, which would keep Redis from others several times as long.
local part, text = string.rep('x', 1024), ''
while kilobytes > 0 do
  if kilobytes % 2 == 1 then
    text = text .. part
  end
  kilobytes = math.floor(kilobytes / 2)
  part = kilobytes > 0 and part .. part
end
return text
