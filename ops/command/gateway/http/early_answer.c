#include "ops/command/gateway/http/early_answer.h"

#include <gnutls/gnutls.h>
#include <sys/socket.h>

void early_answer_send(struct MHD_Connection *http, unsigned status, const struct value *headers,
                       const struct buffer *body)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Length: %zu\r\n", status,
                  MHD_get_reason_phrase_for(status), body->size);
    for (size_t i = 0; i < value_count(headers); i++)
        buffer_printf(&text, "%s: %s\r\n", value_key_at(headers, i),
                      value_str(value_at(headers, i)));
    buffer_add_text(&text, "\r\n");
    buffer_add(&text, body->data, body->size);
    int fd = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    const union MHD_ConnectionInfo *tls =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    if (tls)
        gnutls_record_send(tls->tls_session, text.data, text.size);
    else
        send(fd, text.data, text.size, MSG_NOSIGNAL);
}
