grub_version="2.12"
