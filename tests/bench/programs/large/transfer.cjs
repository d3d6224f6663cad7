// transfer.cjs URL CONVERSATION upload FILE, or ... download PATH FILE
const { Client } = require("sandpool");

const [url, conversation, verb, ...files] = process.argv.slice(2);
const chat = new Client(url).conversation(conversation);
if (verb === "upload") chat.upload(files);
else chat.downloadTo(...files);
