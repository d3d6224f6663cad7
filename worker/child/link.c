#include "worker/child/link.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "common/base/io.h"
#include "common/base/passing.h"

enum { COPIED_BODY_BYTES = 64 * 1024 };

static void append_head(struct buffer *out, const struct message *message)
{
    struct link_frame frame = {.kind = message->kind, .body_size = message->size};
    size_t start = out->size;
    buffer_add(out, &frame, sizeof frame);
    message_encode_head(out, message);
    frame.head_size = (uint32_t)(out->size - start - sizeof frame);
    memcpy(out->data + start, &frame, sizeof frame);
}

void link_append(struct buffer *out, const struct message *message)
{
    append_head(out, message);
    if (message->size)
        buffer_add(out, message->body, message->size);
}

static bool unpack(struct message *message, struct arena *arena, const struct link_frame *frame,
                   const char *data)
{
    *message =
        (struct message){frame->kind, .body = data + frame->head_size, .size = frame->body_size};
    return message_decode_head(message, arena, data, frame->head_size);
}

ssize_t link_parse(const struct buffer *in, struct arena *arena, struct message *message)
{
    struct link_frame frame;
    if (in->size < sizeof frame)
        return 0;
    memcpy(&frame, in->data, sizeof frame);
    if (!message_is_allowed(frame.kind, frame.body_size, MESSAGE_TO_NODE))
        return -1;
    size_t size = sizeof frame + frame.head_size + frame.body_size;
    if (in->size < size)
        return 0;
    return unpack(message, arena, &frame, in->data + sizeof frame) ? (ssize_t)size : -1;
}

int link_send(int fd, const struct message *message)
{
    AUTO_BUFFER struct buffer out = {0};
    if (message->size <= COPIED_BODY_BYTES) {
        link_append(&out, message);
        return io_write_all(fd, out.data, out.size);
    }
    append_head(&out, message);
    return io_write_all(fd, out.data, out.size) < 0
               ? -1
               : io_write_all(fd, message->body, message->size);
}

int link_send_listener(int fd, int listener)
{
    struct link_frame frame = {.kind = MESSAGE_FILTER};
    return passing_send(fd, &frame, sizeof frame, &listener, 1) == sizeof frame ? 0 : -1;
}

static int receive_all(int fd, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(fd, (char *)data + done, size - done, MSG_WAITALL);
        if (got == 0 || (got < 0 && errno != EINTR))
            return -1;
        done += (size_t)max_of(got, 0);
    }
    return 0;
}

int link_receive(int fd, struct arena *arena, struct message *message)
{
    struct link_frame frame;
    if (receive_all(fd, &frame, sizeof frame) < 0 ||
        !message_is_allowed(frame.kind, frame.body_size, MESSAGE_TO_CHILD))
        return -1;
    char *data = arena_alloc(arena, frame.head_size + frame.body_size);
    if (receive_all(fd, data, frame.head_size + frame.body_size) < 0)
        return -1;
    return unpack(message, arena, &frame, data) ? 0 : -1;
}
