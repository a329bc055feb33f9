export use wrappers.nu *
