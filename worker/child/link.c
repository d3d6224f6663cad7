#include "worker/child/link.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "common/base/io.h"
#include "common/protocol/wire.h"

enum { COPIED_BODY_BYTES = 64 * 1024 };

struct frame {
    uint64_t head_size, body_size;
};

struct value *link_head(struct arena *arena, const char *kind)
{
    struct value *head = value_new(arena, VALUE_MAP);
    value_set_str(head, "kind", kind);
    return head;
}

static void append_head(struct buffer *out, const struct value *head, size_t body_size)
{
    struct frame frame = {.body_size = body_size};
    size_t start = out->size;
    buffer_add(out, &frame, sizeof frame);
    wire_encode(out, head);
    frame.head_size = out->size - start - sizeof frame;
    memcpy(out->data + start, &frame, sizeof frame);
}

void link_append(struct buffer *out, const struct value *head, const void *body, size_t size)
{
    append_head(out, head, size);
    if (size)
        buffer_add(out, body, size);
}

static void unpack(struct message *message, struct arena *arena, const struct frame *frame,
                   const char *data)
{
    message->head = wire_decode_own(arena, data, frame->head_size);
    message->kind = value_get_str(message->head, "kind");
    message->body = data + frame->head_size;
    message->size = frame->body_size;
}

size_t link_parse(const struct buffer *in, struct arena *arena, struct message *message)
{
    struct frame frame;
    if (in->size < sizeof frame)
        return 0;
    memcpy(&frame, in->data, sizeof frame);
    size_t size = sizeof frame + frame.head_size + frame.body_size;
    if (in->size < size)
        return 0;
    unpack(message, arena, &frame, in->data + sizeof frame);
    return size;
}

int link_send(int fd, const struct value *head, const void *body, size_t size)
{
    AUTO_BUFFER struct buffer out = {0};
    if (size <= COPIED_BODY_BYTES) {
        link_append(&out, head, body, size);
        return io_write_all(fd, out.data, out.size);
    }
    append_head(&out, head, size);
    return io_write_all(fd, out.data, out.size) < 0 ? -1 : io_write_all(fd, body, size);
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
    struct frame frame;
    if (receive_all(fd, &frame, sizeof frame) < 0)
        return -1;
    char *data = arena_alloc(arena, frame.head_size + frame.body_size);
    if (receive_all(fd, data, frame.head_size + frame.body_size) < 0)
        return -1;
    unpack(message, arena, &frame, data);
    return 0;
}
