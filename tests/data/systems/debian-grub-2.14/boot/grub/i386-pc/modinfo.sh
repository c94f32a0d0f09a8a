grub_version="2.14"
