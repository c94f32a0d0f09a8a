grub_version="2.06"
