#include "common/base/virtualisation.h"

#include <fcntl.h>
#include <linux/kvm.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/base/io.h"

static bool has_kvm(void)
{
    AUTO_CLOSE int device = open("/dev/kvm", O_RDWR | O_CLOEXEC);
    AUTO_CLOSE int machine = device < 0 ? -1 : ioctl(device, KVM_CREATE_VM, 0);
    return machine >= 0;
}

/* Without these x86 features, a kernel may still emulate KVM, but far too slowly. */
static bool has_hardware(void)
{
    AUTO_BUFFER struct buffer processors = {0};
    io_read_file(AT_FDCWD, "/proc/cpuinfo", &processors, 16 * MB);
    const char *text = buffer_text(&processors);
    return strstr(text, " vmx ") || strstr(text, " svm ");
}

int virtualisation_choose(const char *platform, struct fault *fault)
{
    if (!same(platform, "kvm"))
        return same(platform, "auto") && has_hardware() && has_kvm();
    return has_kvm()
               ? 1
               : FAULT_ERRNO(fault, "sandbox", "kvm is asked for, but /dev/kvm cannot be used");
}
